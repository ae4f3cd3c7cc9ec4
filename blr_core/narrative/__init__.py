"""Results as sentences and rounded numbers, for the pages, the report and the command alike."""
