"""Trainers, handed their environments and teachers."""
