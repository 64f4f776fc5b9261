"""A user's series, for reviews and studies alike: reading them, and cutting them into parts."""
