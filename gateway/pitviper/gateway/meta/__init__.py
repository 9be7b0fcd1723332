"""Meta search: the collections of other MRML servers, searched beside this one's."""
