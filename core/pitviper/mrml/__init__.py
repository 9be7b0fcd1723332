"""What both ends of MRML share, and a client of any MRML server."""
