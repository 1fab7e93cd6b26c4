package dev.turnout.support

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.hadoop.conf.Configuration
import org.apache.parquet.crypto.KeyAccessDeniedException
import org.apache.parquet.crypto.keytools.{KeyToolkit, KmsClient, PropertiesDrivenCryptoFactory}

/** A key service for Parquet's encryption. A user's access token names the keys that they hold. */
final class KeyService extends KmsClient {
  private var held = Set.empty[String]

  override def initialize(conf: Configuration, id: String, url: String, token: String): Unit =
    held = token.split(',').toSet

  override def wrapKey(key: Array[Byte], master: String): String =
    KeyToolkit.encryptKeyLocally(key, secretOf(master), null)

  override def unwrapKey(wrapped: String, master: String): Array[Byte] =
    KeyToolkit.decryptKeyLocally(wrapped, secretOf(master), null)

  private def secretOf(master: String): Array[Byte] =
    if (held(master)) master.padTo(16, '.').take(16).getBytes(UTF_8)
    else throw new KeyAccessDeniedException(s"The key $master is not yours")
}

object KeyService {

  /** The session settings of a user who holds these keys. */
  def holding(keys: String*): Seq[(String, Any)] = Seq(
    "parquet.crypto.factory.class" -> classOf[PropertiesDrivenCryptoFactory].getName,
    "parquet.encryption.kms.client.class" -> classOf[KeyService].getName,
    "parquet.encryption.key.access.token" -> keys.mkString(",")
  )
}
