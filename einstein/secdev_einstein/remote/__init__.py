"""The programs that run on the site's hosts, with only Python 3.6 and its standard library.

So generic annotations are quoted, imports are relative, and nothing imports the rest of secdev. A
program is a module with `main(request)`, whose return value is the response.
"""
