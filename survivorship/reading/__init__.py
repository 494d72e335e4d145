"""Sources to `Runs`, and the schema that says how.

    source -> sheets -> layouts -> parsed rows -> Runs

`sources` finds the rows of each file. `layout` decides which column is which, with the help of
`systems`. `columns` parses them. `cleaning` joins the rows into runs. `read` runs these steps.
"""
