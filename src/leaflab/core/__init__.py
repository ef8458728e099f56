"""What every stage needs: records, files, tables, pages and pixels. Imports no torch."""
