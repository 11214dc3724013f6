! A loop with a directive of Flang's own may count downwards, and need not touch its array.
! EXPECT: done
program downward
  call clear(0)
  !$acc serial
  !$acc end serial
  print '(a)', 'done'
contains
  subroutine clear(n, a)
    real, optional :: a(:)
    !dir$ vector always
    do i = n, 1, -1
      a(i) = 0
    end do
  end subroutine
end program
