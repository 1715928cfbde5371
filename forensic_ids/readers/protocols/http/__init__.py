"""HTTP/1: requests, replies, and the files and logins in them."""
