! The stack limit is for all of a kernel's copies together.
! EXPECT: 707000
program p
  integer :: i, s
  real(8) :: t0(8000)
  real(8) :: t1(8000)
  real(8) :: t2(8000)
  real(8) :: t3(8000)
  real(8) :: t4(8000)
  real(8) :: t5(8000)
  real(8) :: t6(8000)
  real(8) :: t7(8000)
  real(8) :: t8(8000)
  real(8) :: t9(8000)
  real(8) :: t10(8000)
  real(8) :: t11(8000)
  real(8) :: t12(8000)
  real(8) :: t13(8000)
  real(8) :: t14(8000)
  real(8) :: t15(8000)
  real(8) :: t16(8000)
  real(8) :: t17(8000)
  real(8) :: t18(8000)
  real(8) :: t19(8000)
  real(8) :: t20(8000)
  real(8) :: t21(8000)
  real(8) :: t22(8000)
  real(8) :: t23(8000)
  real(8) :: t24(8000)
  real(8) :: t25(8000)
  real(8) :: t26(8000)
  real(8) :: t27(8000)
  real(8) :: t28(8000)
  real(8) :: t29(8000)
  real(8) :: t30(8000)
  real(8) :: t31(8000)
  real(8) :: t32(8000)
  real(8) :: t33(8000)
  real(8) :: t34(8000)
  real(8) :: t35(8000)
  real(8) :: t36(8000)
  real(8) :: t37(8000)
  real(8) :: t38(8000)
  real(8) :: t39(8000)
  real(8) :: t40(8000)
  real(8) :: t41(8000)
  real(8) :: t42(8000)
  real(8) :: t43(8000)
  real(8) :: t44(8000)
  real(8) :: t45(8000)
  real(8) :: t46(8000)
  real(8) :: t47(8000)
  real(8) :: t48(8000)
  real(8) :: t49(8000)
  real(8) :: t50(8000)
  real(8) :: t51(8000)
  real(8) :: t52(8000)
  real(8) :: t53(8000)
  real(8) :: t54(8000)
  real(8) :: t55(8000)
  real(8) :: t56(8000)
  real(8) :: t57(8000)
  real(8) :: t58(8000)
  real(8) :: t59(8000)
  real(8) :: t60(8000)
  real(8) :: t61(8000)
  real(8) :: t62(8000)
  real(8) :: t63(8000)
  real(8) :: t64(8000)
  real(8) :: t65(8000)
  real(8) :: t66(8000)
  real(8) :: t67(8000)
  real(8) :: t68(8000)
  real(8) :: t69(8000)
  real(8) :: t70(8000)
  real(8) :: t71(8000)
  real(8) :: t72(8000)
  real(8) :: t73(8000)
  real(8) :: t74(8000)
  real(8) :: t75(8000)
  real(8) :: t76(8000)
  real(8) :: t77(8000)
  real(8) :: t78(8000)
  real(8) :: t79(8000)
  real(8) :: t80(8000)
  real(8) :: t81(8000)
  real(8) :: t82(8000)
  real(8) :: t83(8000)
  real(8) :: t84(8000)
  real(8) :: t85(8000)
  real(8) :: t86(8000)
  real(8) :: t87(8000)
  real(8) :: t88(8000)
  real(8) :: t89(8000)
  real(8) :: t90(8000)
  real(8) :: t91(8000)
  real(8) :: t92(8000)
  real(8) :: t93(8000)
  real(8) :: t94(8000)
  real(8) :: t95(8000)
  real(8) :: t96(8000)
  real(8) :: t97(8000)
  real(8) :: t98(8000)
  real(8) :: t99(8000)
  real(8) :: t100(8000)
  real(8) :: t101(8000)
  real(8) :: t102(8000)
  real(8) :: t103(8000)
  real(8) :: t104(8000)
  real(8) :: t105(8000)
  real(8) :: t106(8000)
  real(8) :: t107(8000)
  real(8) :: t108(8000)
  real(8) :: t109(8000)
  real(8) :: t110(8000)
  real(8) :: t111(8000)
  real(8) :: t112(8000)
  real(8) :: t113(8000)
  real(8) :: t114(8000)
  real(8) :: t115(8000)
  real(8) :: t116(8000)
  real(8) :: t117(8000)
  real(8) :: t118(8000)
  real(8) :: t119(8000)
  real(8) :: t120(8000)
  real(8) :: t121(8000)
  real(8) :: t122(8000)
  real(8) :: t123(8000)
  real(8) :: t124(8000)
  real(8) :: t125(8000)
  real(8) :: t126(8000)
  real(8) :: t127(8000)
  real(8) :: t128(8000)
  real(8) :: t129(8000)
  real(8) :: t130(8000)
  real(8) :: t131(8000)
  real(8) :: t132(8000)
  real(8) :: t133(8000)
  real(8) :: t134(8000)
  real(8) :: t135(8000)
  real(8) :: t136(8000)
  real(8) :: t137(8000)
  real(8) :: t138(8000)
  real(8) :: t139(8000)
  s = 0
  !$acc parallel loop reduction(+:s) &
  !$acc private(t0) &
  !$acc private(t1) &
  !$acc private(t2) &
  !$acc private(t3) &
  !$acc private(t4) &
  !$acc private(t5) &
  !$acc private(t6) &
  !$acc private(t7) &
  !$acc private(t8) &
  !$acc private(t9) &
  !$acc private(t10) &
  !$acc private(t11) &
  !$acc private(t12) &
  !$acc private(t13) &
  !$acc private(t14) &
  !$acc private(t15) &
  !$acc private(t16) &
  !$acc private(t17) &
  !$acc private(t18) &
  !$acc private(t19) &
  !$acc private(t20) &
  !$acc private(t21) &
  !$acc private(t22) &
  !$acc private(t23) &
  !$acc private(t24) &
  !$acc private(t25) &
  !$acc private(t26) &
  !$acc private(t27) &
  !$acc private(t28) &
  !$acc private(t29) &
  !$acc private(t30) &
  !$acc private(t31) &
  !$acc private(t32) &
  !$acc private(t33) &
  !$acc private(t34) &
  !$acc private(t35) &
  !$acc private(t36) &
  !$acc private(t37) &
  !$acc private(t38) &
  !$acc private(t39) &
  !$acc private(t40) &
  !$acc private(t41) &
  !$acc private(t42) &
  !$acc private(t43) &
  !$acc private(t44) &
  !$acc private(t45) &
  !$acc private(t46) &
  !$acc private(t47) &
  !$acc private(t48) &
  !$acc private(t49) &
  !$acc private(t50) &
  !$acc private(t51) &
  !$acc private(t52) &
  !$acc private(t53) &
  !$acc private(t54) &
  !$acc private(t55) &
  !$acc private(t56) &
  !$acc private(t57) &
  !$acc private(t58) &
  !$acc private(t59) &
  !$acc private(t60) &
  !$acc private(t61) &
  !$acc private(t62) &
  !$acc private(t63) &
  !$acc private(t64) &
  !$acc private(t65) &
  !$acc private(t66) &
  !$acc private(t67) &
  !$acc private(t68) &
  !$acc private(t69) &
  !$acc private(t70) &
  !$acc private(t71) &
  !$acc private(t72) &
  !$acc private(t73) &
  !$acc private(t74) &
  !$acc private(t75) &
  !$acc private(t76) &
  !$acc private(t77) &
  !$acc private(t78) &
  !$acc private(t79) &
  !$acc private(t80) &
  !$acc private(t81) &
  !$acc private(t82) &
  !$acc private(t83) &
  !$acc private(t84) &
  !$acc private(t85) &
  !$acc private(t86) &
  !$acc private(t87) &
  !$acc private(t88) &
  !$acc private(t89) &
  !$acc private(t90) &
  !$acc private(t91) &
  !$acc private(t92) &
  !$acc private(t93) &
  !$acc private(t94) &
  !$acc private(t95) &
  !$acc private(t96) &
  !$acc private(t97) &
  !$acc private(t98) &
  !$acc private(t99) &
  !$acc private(t100) &
  !$acc private(t101) &
  !$acc private(t102) &
  !$acc private(t103) &
  !$acc private(t104) &
  !$acc private(t105) &
  !$acc private(t106) &
  !$acc private(t107) &
  !$acc private(t108) &
  !$acc private(t109) &
  !$acc private(t110) &
  !$acc private(t111) &
  !$acc private(t112) &
  !$acc private(t113) &
  !$acc private(t114) &
  !$acc private(t115) &
  !$acc private(t116) &
  !$acc private(t117) &
  !$acc private(t118) &
  !$acc private(t119) &
  !$acc private(t120) &
  !$acc private(t121) &
  !$acc private(t122) &
  !$acc private(t123) &
  !$acc private(t124) &
  !$acc private(t125) &
  !$acc private(t126) &
  !$acc private(t127) &
  !$acc private(t128) &
  !$acc private(t129) &
  !$acc private(t130) &
  !$acc private(t131) &
  !$acc private(t132) &
  !$acc private(t133) &
  !$acc private(t134) &
  !$acc private(t135) &
  !$acc private(t136) &
  !$acc private(t137) &
  !$acc private(t138) &
  !$acc private(t139)
  do i = 1, 100
    t0(i) = i; s = s + int(t0(i))
    t1(i) = i; s = s + int(t1(i))
    t2(i) = i; s = s + int(t2(i))
    t3(i) = i; s = s + int(t3(i))
    t4(i) = i; s = s + int(t4(i))
    t5(i) = i; s = s + int(t5(i))
    t6(i) = i; s = s + int(t6(i))
    t7(i) = i; s = s + int(t7(i))
    t8(i) = i; s = s + int(t8(i))
    t9(i) = i; s = s + int(t9(i))
    t10(i) = i; s = s + int(t10(i))
    t11(i) = i; s = s + int(t11(i))
    t12(i) = i; s = s + int(t12(i))
    t13(i) = i; s = s + int(t13(i))
    t14(i) = i; s = s + int(t14(i))
    t15(i) = i; s = s + int(t15(i))
    t16(i) = i; s = s + int(t16(i))
    t17(i) = i; s = s + int(t17(i))
    t18(i) = i; s = s + int(t18(i))
    t19(i) = i; s = s + int(t19(i))
    t20(i) = i; s = s + int(t20(i))
    t21(i) = i; s = s + int(t21(i))
    t22(i) = i; s = s + int(t22(i))
    t23(i) = i; s = s + int(t23(i))
    t24(i) = i; s = s + int(t24(i))
    t25(i) = i; s = s + int(t25(i))
    t26(i) = i; s = s + int(t26(i))
    t27(i) = i; s = s + int(t27(i))
    t28(i) = i; s = s + int(t28(i))
    t29(i) = i; s = s + int(t29(i))
    t30(i) = i; s = s + int(t30(i))
    t31(i) = i; s = s + int(t31(i))
    t32(i) = i; s = s + int(t32(i))
    t33(i) = i; s = s + int(t33(i))
    t34(i) = i; s = s + int(t34(i))
    t35(i) = i; s = s + int(t35(i))
    t36(i) = i; s = s + int(t36(i))
    t37(i) = i; s = s + int(t37(i))
    t38(i) = i; s = s + int(t38(i))
    t39(i) = i; s = s + int(t39(i))
    t40(i) = i; s = s + int(t40(i))
    t41(i) = i; s = s + int(t41(i))
    t42(i) = i; s = s + int(t42(i))
    t43(i) = i; s = s + int(t43(i))
    t44(i) = i; s = s + int(t44(i))
    t45(i) = i; s = s + int(t45(i))
    t46(i) = i; s = s + int(t46(i))
    t47(i) = i; s = s + int(t47(i))
    t48(i) = i; s = s + int(t48(i))
    t49(i) = i; s = s + int(t49(i))
    t50(i) = i; s = s + int(t50(i))
    t51(i) = i; s = s + int(t51(i))
    t52(i) = i; s = s + int(t52(i))
    t53(i) = i; s = s + int(t53(i))
    t54(i) = i; s = s + int(t54(i))
    t55(i) = i; s = s + int(t55(i))
    t56(i) = i; s = s + int(t56(i))
    t57(i) = i; s = s + int(t57(i))
    t58(i) = i; s = s + int(t58(i))
    t59(i) = i; s = s + int(t59(i))
    t60(i) = i; s = s + int(t60(i))
    t61(i) = i; s = s + int(t61(i))
    t62(i) = i; s = s + int(t62(i))
    t63(i) = i; s = s + int(t63(i))
    t64(i) = i; s = s + int(t64(i))
    t65(i) = i; s = s + int(t65(i))
    t66(i) = i; s = s + int(t66(i))
    t67(i) = i; s = s + int(t67(i))
    t68(i) = i; s = s + int(t68(i))
    t69(i) = i; s = s + int(t69(i))
    t70(i) = i; s = s + int(t70(i))
    t71(i) = i; s = s + int(t71(i))
    t72(i) = i; s = s + int(t72(i))
    t73(i) = i; s = s + int(t73(i))
    t74(i) = i; s = s + int(t74(i))
    t75(i) = i; s = s + int(t75(i))
    t76(i) = i; s = s + int(t76(i))
    t77(i) = i; s = s + int(t77(i))
    t78(i) = i; s = s + int(t78(i))
    t79(i) = i; s = s + int(t79(i))
    t80(i) = i; s = s + int(t80(i))
    t81(i) = i; s = s + int(t81(i))
    t82(i) = i; s = s + int(t82(i))
    t83(i) = i; s = s + int(t83(i))
    t84(i) = i; s = s + int(t84(i))
    t85(i) = i; s = s + int(t85(i))
    t86(i) = i; s = s + int(t86(i))
    t87(i) = i; s = s + int(t87(i))
    t88(i) = i; s = s + int(t88(i))
    t89(i) = i; s = s + int(t89(i))
    t90(i) = i; s = s + int(t90(i))
    t91(i) = i; s = s + int(t91(i))
    t92(i) = i; s = s + int(t92(i))
    t93(i) = i; s = s + int(t93(i))
    t94(i) = i; s = s + int(t94(i))
    t95(i) = i; s = s + int(t95(i))
    t96(i) = i; s = s + int(t96(i))
    t97(i) = i; s = s + int(t97(i))
    t98(i) = i; s = s + int(t98(i))
    t99(i) = i; s = s + int(t99(i))
    t100(i) = i; s = s + int(t100(i))
    t101(i) = i; s = s + int(t101(i))
    t102(i) = i; s = s + int(t102(i))
    t103(i) = i; s = s + int(t103(i))
    t104(i) = i; s = s + int(t104(i))
    t105(i) = i; s = s + int(t105(i))
    t106(i) = i; s = s + int(t106(i))
    t107(i) = i; s = s + int(t107(i))
    t108(i) = i; s = s + int(t108(i))
    t109(i) = i; s = s + int(t109(i))
    t110(i) = i; s = s + int(t110(i))
    t111(i) = i; s = s + int(t111(i))
    t112(i) = i; s = s + int(t112(i))
    t113(i) = i; s = s + int(t113(i))
    t114(i) = i; s = s + int(t114(i))
    t115(i) = i; s = s + int(t115(i))
    t116(i) = i; s = s + int(t116(i))
    t117(i) = i; s = s + int(t117(i))
    t118(i) = i; s = s + int(t118(i))
    t119(i) = i; s = s + int(t119(i))
    t120(i) = i; s = s + int(t120(i))
    t121(i) = i; s = s + int(t121(i))
    t122(i) = i; s = s + int(t122(i))
    t123(i) = i; s = s + int(t123(i))
    t124(i) = i; s = s + int(t124(i))
    t125(i) = i; s = s + int(t125(i))
    t126(i) = i; s = s + int(t126(i))
    t127(i) = i; s = s + int(t127(i))
    t128(i) = i; s = s + int(t128(i))
    t129(i) = i; s = s + int(t129(i))
    t130(i) = i; s = s + int(t130(i))
    t131(i) = i; s = s + int(t131(i))
    t132(i) = i; s = s + int(t132(i))
    t133(i) = i; s = s + int(t133(i))
    t134(i) = i; s = s + int(t134(i))
    t135(i) = i; s = s + int(t135(i))
    t136(i) = i; s = s + int(t136(i))
    t137(i) = i; s = s + int(t137(i))
    t138(i) = i; s = s + int(t138(i))
    t139(i) = i; s = s + int(t139(i))
  end do
  print '(i0)', s
end
