"""The `tfsed` command: one module for each subcommand, which imports its dependencies when it runs."""
