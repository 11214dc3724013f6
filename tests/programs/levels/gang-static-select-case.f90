! `static` holds where one of the loops has branches.
! EXPECT: 1000
program p
  integer :: a(1000), b(1000), i
  a = 0
  !$acc parallel num_gangs(4) copy(a) copyout(b)
  !$acc loop gang(static:*)
  do i = 1, 1000
    a(i) = 1
  end do
  !$acc loop gang(static:*)
  do i = 1, 1000
    select case (a(i))
    case (1)
      b(i) = 1
    case default
      b(i) = 0
    end select
  end do
  !$acc end parallel
  print '(i0)', sum(b)
end
