"""One fit, from its model input to checked draws. A change here changes every fit's key."""
