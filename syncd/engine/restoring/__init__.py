"""`restore`, from reading a source to placing each root."""
