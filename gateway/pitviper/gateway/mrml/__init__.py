"""MRML, the XML protocol of Viper and GNU GIFT, over TCP."""
