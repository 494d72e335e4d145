"""The systems that are recognised from their fields. docs/exports.md says what each one hides."""
