package dev.turnout.support;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class CancellationTest {
  @Test
  void anInterruptIsACancellation() {
    assertTrue(Cancellation.caused(new IOException(new InterruptedException())));
    assertTrue(Cancellation.caused(new InterruptedIOException()));
    assertTrue(Cancellation.caused(new InterruptedIOException("Interrupted before the timeout")));
  }

  @Test
  void aTimeoutIsAFaultHoweverItIsReported() {
    assertFalse(Cancellation.caused(new SocketTimeoutException()));
    assertFalse(Cancellation.caused(new InterruptedIOException("no answer within the timeout")));
    assertFalse(
        Cancellation.caused(new InterruptedIOException("open").initCause(new TimeoutException())));
    assertFalse(Cancellation.caused(new TimeoutException().initCause(new InterruptedException())));
  }
}
