"""Settings of the export stage."""

from leaflab.settings.base import Section


class Export(Section):
    int8: bool


class ExportSettings(Section):
    export: Export
