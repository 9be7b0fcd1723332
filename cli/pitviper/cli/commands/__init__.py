"""The commands and their options. Each imports its work when it runs, so that `--help` is instant."""
