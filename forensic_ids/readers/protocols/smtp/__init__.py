"""SMTP (RFC 5321): messages, their attachments, and logins."""
