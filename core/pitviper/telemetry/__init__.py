"""What a running role tells its operator: logs, metrics and readiness."""
