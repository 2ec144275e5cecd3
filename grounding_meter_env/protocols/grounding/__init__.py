"""How far does the answer follow a context as its dose grows?"""
