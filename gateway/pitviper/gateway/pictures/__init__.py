"""Pictures by their URLs, as files and as rows. A server decodes one only in a child process."""
