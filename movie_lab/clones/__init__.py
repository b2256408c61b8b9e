"""Ordinary policies that copy Meta-World's experts, as a lab would train them, to try the corrector on."""
