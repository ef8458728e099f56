"""The subcommands of `leaflab`, each with `add_arguments` and `run`."""
