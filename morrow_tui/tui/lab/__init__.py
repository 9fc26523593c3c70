"""The lab's page, and the dialog that asks whether a model obeys one lesson."""
