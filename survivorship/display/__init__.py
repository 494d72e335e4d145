"""Every sentence, table, figure and page. Nothing here computes a statistic.

`answers` has one `View` for each kind of result. The other modules are their tools.
"""
