"""Device models, and how a grid's dyr records become units made of them."""
