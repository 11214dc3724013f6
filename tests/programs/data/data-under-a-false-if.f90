! Inside `data if(.false.)`, a construct copies the variables that the directive names.
! EXPECT: 4
program p
  integer :: a(4), i
  logical :: on
  a = 0; on = command_argument_count() > 0
  !$acc data copy(a) if(on)
  !$acc parallel loop
  do i = 1, 4
    a(i) = 1
  end do
  !$acc end data
  print '(i0)', sum(a)
end
