"""What gateways share and must not lose: sessions and the log. All SQL here runs on SQLite and PostgreSQL."""
