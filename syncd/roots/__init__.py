"""Which folders syncd looks after. This works out changes to the roots, and never commits."""
