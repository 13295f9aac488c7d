print(2 - sum(0.5**k for k in range(10)))
