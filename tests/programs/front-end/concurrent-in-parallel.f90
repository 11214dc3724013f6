! A DO CONCURRENT in `parallel` is an independent loop, also where it reaches `acc-opt` as one.
! THREADED: 1
! FLANG: -mllvm -openacc-do-loop-to-acc-loop=false
! EXPECT: 999 500498 1000
program main
  integer :: a(1000), i, s, top
  a = 0; s = 0; top = 0
  !$acc parallel num_gangs(4) copy(a, s, top)
  do concurrent (i = 1:1000, i /= 2) reduce(+:s) reduce(max:top)
    a(i) = a(i) + 1
    s = s + i
    top = max(top, i)
  end do
  !$acc end parallel
  print '(*(i0,:," "))', sum(a), s, top
end program
