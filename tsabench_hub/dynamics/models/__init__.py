"""Device models, a file each. A class named as in a dyr file is found without more ado."""
