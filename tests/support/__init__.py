"""What the tests stand on: real engines, real accounts and throw-away projects."""
