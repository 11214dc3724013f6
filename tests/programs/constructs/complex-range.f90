! Complex functions give finite results for numbers near the largest.
! EXPECT: T T T T T T T T T T T
program p
  complex :: z(8), r(11), w(11)
  z = [(1e30, 1e30), (1e-30, 1e-30), (3e38, 3e38), (100.0, 1.0), (1.0, 100.0), (1e30, 1e30), (1e25, 1.0), (89.0, 1.5)]
  call work(z, w)
  !$acc serial copyin(z) copyout(r)
  call work(z, r)
  !$acc end serial
  print '(11(l1,:,1x))', abs(r - w) <= 1e-4 * abs(w)
contains
  subroutine work(z, r)
    !$acc routine seq
    complex :: z(8), r(11)
    r(1) = z(1) / z(6)
    r(2) = log(z(2))
    r(3) = sqrt(z(3))
    r(4) = tanh(z(4))
    r(5) = tan(z(5))
    r(6) = abs(z(6))
    r(7) = asinh(z(7))
    r(8) = real(exp(z(8)))
    r(9) = log(z(3))
    r(10) = real(sinh(-z(8) - 0.6))
    r(11) = real(cosh(z(8) + 0.6))
  end subroutine
end
