"""The rules that give a published figure. The verb is `identify.identify`.

`candidates` and `scopes` say what is tried, `search` scores it, `acceptance` decides which figures
each candidate accounts for, and `luck` how often that would happen by chance.
"""
