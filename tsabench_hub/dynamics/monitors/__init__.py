"""What is measured while a run goes on, and the rules that stop it."""
