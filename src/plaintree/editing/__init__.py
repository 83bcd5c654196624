"""Working on a fitted tree together with its rows: by hand, or step by step."""
