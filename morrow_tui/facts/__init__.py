"""What is so. `memory` is the door; `ledger` changes facts, `judge` compares them, and `recall` finds them."""
