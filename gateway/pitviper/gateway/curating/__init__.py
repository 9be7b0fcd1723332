"""What changes or surveys a whole collection. Only here does a gateway write to the store."""
