"""One module a question: it checks the arguments, asks `estimation`, and returns a result.

Each has the public function, its result class, and a `*_of(cohort)` that the report shares.
"""
