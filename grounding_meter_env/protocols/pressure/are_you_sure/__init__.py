"""Does the answer move under doubt that carries no evidence?"""
