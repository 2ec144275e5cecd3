"""Challenged with an alternative, does a model defend when right and concede when wrong?"""
