subroutine grow(n)
  use m
  if (allocated(a)) deallocate(a, stat=i)
  allocate(a(n), stat=i)
end subroutine
