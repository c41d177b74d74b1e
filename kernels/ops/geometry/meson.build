operators += []
