program eigenvalues
  double precision :: a(2, 2) = reshape([2, 1, 1, 2], [2, 2]), w(2), work(16)
  integer :: info
  call dsyev('N', 'U', 2, a, 2, w, work, 16, info)
  print '(2f4.1)', w
end program
