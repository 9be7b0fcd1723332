"""What gateways share: accounts, sessions and the log. All SQL here runs on SQLite and PostgreSQL."""
