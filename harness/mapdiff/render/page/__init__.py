"""A report as files: one page that needs nothing else, and its parts beside it.

`files.write_report` is the way in. The page's template, styles and scripts are the other files here.
"""
