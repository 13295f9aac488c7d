whatis("A program that only `module load greeter` puts on PATH")
prepend_path("PATH", "/software/greeter/bin")
