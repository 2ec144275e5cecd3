"""Questions with options, which several protocols ask: their files, layouts and bank."""
