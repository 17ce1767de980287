"""All that decides a continuous fit's draws. A change here changes the fits' keys."""
