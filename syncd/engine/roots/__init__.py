"""Which folders are looked after."""
